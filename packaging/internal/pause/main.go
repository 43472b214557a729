// Command pause holds a pod's namespaces open until it is told to stop.
// It stands in for Kubernetes' pause image, so that the tests need no registry.
package main

import (
	"os"
	"os/signal"
	"syscall"
)

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
	<-stop
}
