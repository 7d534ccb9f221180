// Package cloud holds what the cloud backends have in common and package vfs
// need not export.
package cloud

import "io"

// Fill reads until buf is full or r has ended. Unlike io.ReadFull, it takes only
// r's own io.EOF for the end, so a cut stream cannot pass for a short one.
func Fill(r io.Reader, buf []byte) (n int, end bool, err error) {
	for n < len(buf) && err == nil {
		var m int
		m, err = r.Read(buf[n:])
		n += m
	}
	if err == io.EOF {
		return n, true, nil
	}
	return n, false, err
}
