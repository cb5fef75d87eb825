#FC = pgfortran
FC = gfortran
FFLAGS = -g -fconvert=big-endian
PROG = sst2int
$(PROG): sst2int.f90
	$(FC) $(FFLAGS) $< -o $@
