CFLAGS = -Wall -Werror -fvisibility=hidden

libuntidy.a: shapes.o codec.o table.o
	ar rc $@ $^
