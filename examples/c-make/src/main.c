#include <stdio.h>

#include "primes.h"

int main(void)
{
	for (int n = 0; n < 20; n++)
		if (is_prime(n))
			printf("%d\n", n);
	return 0;
}
