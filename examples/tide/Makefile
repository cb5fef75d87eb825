CUDA_HOME ?= /usr/local/cuda

FC   = gfortran
NVCC = nvcc

SITE_LIBS = $(shell ./site-libs)

FFLAGS = -O2
OBJS   = tide.o wind.o
LDLIBS = $(SITE_LIBS)

ifeq ($(USE_CUDA),1)
  FFLAGS += -DUSE_CUDA
  OBJS   += advect.o
  LDLIBS += -L$(CUDA_HOME)/lib64
endif

tide: $(OBJS)
	$(FC) -o $@ $^ $(LDLIBS)

%.o: %.F90
	$(FC) $(FFLAGS) -c $<

%.o: %.cu
	$(NVCC) -O2 -arch=sm_80 -c $<
