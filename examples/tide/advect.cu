__global__ void drain(double *height) { height[threadIdx.x] *= 0.99; }

extern "C" void advect(double *height, int cells) {
  double *on_gpu;
  cudaMalloc(&on_gpu, cells * sizeof(double));
  cudaMemcpy(on_gpu, height, cells * sizeof(double), cudaMemcpyHostToDevice);
  drain<<<1, cells>>>(on_gpu);
  cudaMemcpy(height, on_gpu, cells * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(on_gpu);
}
