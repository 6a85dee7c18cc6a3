/* Turns questions such as "7 * 6", one a line, into a table with the right answers. */
#include <stdio.h>

#include "calculate.h"

int main(void) {
	char line[256], operator;
	double left, right;
	puts("question,answer");
	while (fgets(line, sizeof line, stdin)) {
		if (sscanf(line, "%lf %c %lf", &left, &operator, &right) == 3) {
			printf("%g %c %g,%g\n", left, operator, right, calculate(left, operator, right));
		}
	}
	return 0;
}
