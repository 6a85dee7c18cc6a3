#include "calculate.h"

double calculate(double left, char operator, double right) {
	switch (operator) {
	case '+': return left + right;
	case '-': return left - right;
	case '*': return left * right;
	default: return left / right;
	}
}
