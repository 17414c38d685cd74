"""Standard perturbation theory for the bias operators (Werner & Porciani 2020).

Wavenumbers are in h/Mpc and spectra in (Mpc/h)^3. P is the linear spectrum at the redshift of
interest, Lambda is the filter's cutoff, and Int stands for int d^3q/(2 pi)^3. P31 and P22 are the
two one-loop parts of an operator's cross spectrum with the matter.
"""
