double five();

double offset() { return 2 * five(); }
