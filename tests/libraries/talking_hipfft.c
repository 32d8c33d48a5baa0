// A hipFFT that computes nothing, and prints what it is asked for. A plan is
// the length of its line.
#include <stdio.h>
#include <stdlib.h>

int hipfftCreate(int **plan) { return !(*plan = calloc(1, sizeof **plan)); }

int hipfftMakePlanMany64(int *plan, int rank, const long long *lengths, void *,
                         long long, long long, void *, long long, long long,
                         int, long long, size_t *work_size) {
  *work_size = 64;
  printf("plan of %d\n", *plan = lengths[0]);
  return 0;
}

int hipfftDestroy(int *plan) {
  printf("no plan of %d\n", *plan);
  free(plan);
  return 0;
}

int hipfftExecC2C(int *plan, void *in, void *out, int direction) {
  printf("transform of %d in direction %d\n", *plan, direction);
  fprintf(stderr, "input at %p\n", in);
  return 0;
}

int hipfftSetWorkArea(int *plan, void *work) {
  fprintf(stderr, "work at %p\n", work);
  return 0;
}

int hipfftSetStream(void) { return 0; }
int hipfftSetAutoAllocation(void) { return 0; }

#define REFUSING(type)                                                         \
  int hipfftExec##type(void) { return 1; }
REFUSING(Z2Z)
REFUSING(R2C)
REFUSING(C2R)
REFUSING(D2Z)
REFUSING(Z2D)
