/* The drag of the wind on the sea, in pascals. */
double stress(double speed) { return 1.2 * 0.0013 * speed * speed; }
