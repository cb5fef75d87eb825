#include <cublas_v2.h>

#include "material.cuh"

__global__ void step(const double *t, double *next, int cells, double dt) {
    int i = threadIdx.x;
    double curve = i > 0 && i < cells - 1 ? t[i - 1] - 2 * t[i] + t[i + 1] : 0;
    next[i] = t[i] + dt * conductivity(t[i]) * curve;
}

extern "C" void diffuse(double *rod, int cells, double dt, double *norm) {
    size_t bytes = cells * sizeof(double);
    double *t;
    cudaMalloc(&t, 2 * bytes);
    cudaMemcpy(t, rod, bytes, cudaMemcpyHostToDevice);
    step<<<1, cells>>>(t, t + cells, cells, dt);
    cudaMemcpy(rod, t + cells, bytes, cudaMemcpyDeviceToHost);

    cublasHandle_t blas;
    cublasCreate(&blas);
    cublasDnrm2(blas, cells, t + cells, 1, norm);
    cublasDestroy(blas);
    cudaFree(t);
}
