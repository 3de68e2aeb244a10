/* OpenMP for one thread. gcc comes with this header, and clang does not. */
#pragma once

typedef int omp_lock_t, omp_nest_lock_t;

static __inline__ int omp_get_thread_num(void) { return 0; }
static __inline__ int omp_get_num_threads(void) { return 1; }
static __inline__ int omp_get_max_threads(void) { return 1; }
static __inline__ int omp_get_num_procs(void) { return 1; }
static __inline__ int omp_in_parallel(void) { return 0; }
static __inline__ double omp_get_wtime(void) { return 0; }
static __inline__ void omp_set_num_threads(int count) {}
static __inline__ void omp_set_dynamic(int is_on) {}
static __inline__ void omp_set_nested(int is_on) {}
static __inline__ void omp_init_lock(omp_lock_t *lock) {}
static __inline__ void omp_destroy_lock(omp_lock_t *lock) {}
static __inline__ void omp_set_lock(omp_lock_t *lock) {}
static __inline__ void omp_unset_lock(omp_lock_t *lock) {}
