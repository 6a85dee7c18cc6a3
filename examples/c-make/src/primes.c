#include "primes.h"

int is_prime(int n)
{
	for (int d = 2; d <= n / d; d++)
		if (n % d == 0)
			return 0;
	return n > 1;
}
