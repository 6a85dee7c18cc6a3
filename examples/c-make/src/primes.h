#ifndef PRIMES_H
#define PRIMES_H

int is_prime(int n);

#endif
