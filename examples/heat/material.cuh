#pragma once

__device__ double conductivity(double kelvin);
