# An ordinary Makefile. It knows nothing of bobr, and does not even list its header.
answer: main.o calculate.o
	$(CC) -o $@ main.o calculate.o

clean:
	rm -f answer *.o
