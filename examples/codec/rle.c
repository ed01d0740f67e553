#include "rle.h"

#include <limits.h>
#include <string.h>

int rle_bound(int srcSize) { return 2 * srcSize; }

int rle_encode(const char* src, char* dst, int srcSize, int dstCapacity) {
  int written = 0;
  for (int start = 0, end = 0; start < srcSize; start = end) {
    while (end < srcSize && end - start < UCHAR_MAX && src[end] == src[start]) end++;
    if (dstCapacity - written < 2) return -1;
    dst[written++] = (char)(end - start);
    dst[written++] = src[start];
  }
  return written;
}

int rle_decode(const void* src, int srcSize, void* dst, int dstCapacity) {
  const unsigned char* pairs = src;
  int written = 0;
  if (srcSize % 2) return -1;
  for (int i = 0; i < srcSize; i += 2) {
    if (dstCapacity - written < pairs[i]) return -1;
    memset((char*)dst + written, pairs[i + 1], pairs[i]);
    written += pairs[i];
  }
  return written;
}
