//go:build unix

package embedded

import "syscall"

var fullErrnos = []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}

const canReplaceOpenFile = true
