#!/bin/sh
exec c++ "$@" -O0
