double calculate(double left, char operator, double right);
