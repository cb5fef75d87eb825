CUDA_HOME ?= /usr/local/cuda
NVCC       = $(CUDA_HOME)/bin/nvcc
FC         = mpif90

FFLAGS    = -O2
NVCCFLAGS = -O2 -arch=sm_80
LDLIBS    = -L$(CUDA_HOME)/lib64 -lcudart -lstdc++

CUDA_OBJS = diffuse.o material.o

heat: heat.o $(CUDA_OBJS)
	$(FC) -o $@ $^ $(LDLIBS)

%.o: %.f90
	$(FC) $(FFLAGS) -c $<

%.o: %.cu material.cuh
	$(NVCC) $(NVCCFLAGS) -c $<

.PHONY: clean
clean:
	$(RM) heat *.o
