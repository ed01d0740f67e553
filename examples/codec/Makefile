# Builds a C library, binds what its Javadoc documents, and sends bytes there and back.
.PHONY: run
run: librle.a
	regenerate-bindings --javadoc pages --header rle.h --link ./librle.a --package rle
	python demo.py

librle.a: rle.c rle.h
	$(CC) -O2 -fPIC -c rle.c
	$(AR) rcs $@ rle.o
