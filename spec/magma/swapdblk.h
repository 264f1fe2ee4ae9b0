// The swapdblk routines of MAGMA 2.7.1.
void magmablas_cswapdblk(magma_int_t n, magma_int_t nb, magmaFloatComplex_ptr dA, magma_int_t ldda, magma_int_t inca, magmaFloatComplex_ptr dB, magma_int_t lddb, magma_int_t incb, magma_queue_t queue);
void magmablas_dswapdblk(magma_int_t n, magma_int_t nb, magmaDouble_ptr dA, magma_int_t ldda, magma_int_t inca, magmaDouble_ptr dB, magma_int_t lddb, magma_int_t incb, magma_queue_t queue);
void magmablas_sswapdblk(magma_int_t n, magma_int_t nb, magmaFloat_ptr dA, magma_int_t ldda, magma_int_t inca, magmaFloat_ptr dB, magma_int_t lddb, magma_int_t incb, magma_queue_t queue);
void magmablas_zswapdblk(magma_int_t n, magma_int_t nb, magmaDoubleComplex_ptr dA, magma_int_t ldda, magma_int_t inca, magmaDoubleComplex_ptr dB, magma_int_t lddb, magma_int_t incb, magma_queue_t queue);
void magmablas_zswapdblk_batched(magma_int_t n, magma_int_t nb, magmaDoubleComplex **dA_array, magma_int_t ldda, magma_int_t inca, magmaDoubleComplex **dB_array, magma_int_t lddb, magma_int_t incb, magma_int_t batchCount, magma_queue_t queue);
// MAGMA's page shows only the z form of the batched routine.
void magmablas_sswapdblk_batched(magma_int_t n, magma_int_t nb, float **dA_array, magma_int_t ldda, magma_int_t inca, float **dB_array, magma_int_t lddb, magma_int_t incb, magma_int_t batchCount, magma_queue_t queue);
void magmablas_dswapdblk_batched(magma_int_t n, magma_int_t nb, double **dA_array, magma_int_t ldda, magma_int_t inca, double **dB_array, magma_int_t lddb, magma_int_t incb, magma_int_t batchCount, magma_queue_t queue);
void magmablas_cswapdblk_batched(magma_int_t n, magma_int_t nb, magmaFloatComplex **dA_array, magma_int_t ldda, magma_int_t inca, magmaFloatComplex **dB_array, magma_int_t lddb, magma_int_t incb, magma_int_t batchCount, magma_queue_t queue);
