// The swapdblk routines of MAGMA 2.7.1.

