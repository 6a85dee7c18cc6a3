# An ordinary C build; $(BOBR) caches each compilation and the link.
# Try `make -j`, then `make clean` and `make -j` again.
BOBR_MK ?= ../../scripts/bobr.mk
include $(BOBR_MK)

CFLAGS = -O2 -Wall
OBJECTS = obj/main.o obj/primes.o

primes: $(OBJECTS)
	$(BOBR) $(CC) $^ -o $@

obj/%.o: src/%.c src/primes.h | obj
	$(BOBR) $(CC) $(CFLAGS) -c $< -o $@

obj:
	mkdir -p $@

.PHONY: clean
clean:
	rm -rf obj primes
