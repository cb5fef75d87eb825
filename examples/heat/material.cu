#include "material.cuh"

__device__ double conductivity(double kelvin) { return 0.5 + 0.001 * kelvin; }
