package lambda

import (
	"os"
	"runtime"
	"runtime/debug"
)

// oneCPUMegabytes is the memory size that buys a function one whole CPU.
const oneCPUMegabytes = 1769

// tuneRuntime fits Go's runtime to a function's memory size, which is 0 if it is not known.
func tuneRuntime(megabytes int) {
	if megabytes <= oneCPUMegabytes {
		// Lambda still reports two cores, but using the second only uses up the CPU share sooner.
		runtime.GOMAXPROCS(1)
	}
	if megabytes > 0 {
		// The first collection then comes at 8 MB instead of 4, so that a start rarely pays for one.
		// The limit keeps a large heap, such as a sweep's backlog, from growing to three times its size.
		debug.SetGCPercent(200)
		debug.SetMemoryLimit(int64(megabytes) << 20 * 3 / 4)
	}
}

// skipCertificateFolders makes Go read only the system's bundle of root certificates, unless
// SSL_CERT_DIR is set. By default it also reads the system's folders, which on Amazon Linux 2023
// hold the same certificates again. Call it before the first use of TLS.
func skipCertificateFolders() {
	if os.Getenv("SSL_CERT_DIR") == "" {
		_ = os.Setenv("SSL_CERT_DIR", "/var/empty") // it fails only for an invalid name
	}
}
