package embedded

import "syscall"

var fullErrnos = []syscall.Errno{
	39,   // ERROR_HANDLE_DISK_FULL
	112,  // ERROR_DISK_FULL
	1295, // ERROR_DISK_QUOTA_EXCEEDED
}

const canReplaceOpenFile = false
