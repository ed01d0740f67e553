/* Run-length coding: each run of up to 255 equal bytes becomes its length and the byte. */
#ifndef RLE_H
#define RLE_H

#ifdef __cplusplus
extern "C" {
#endif

/** The most bytes that rle_encode writes for an input of this size. */
int rle_bound(int srcSize);

/** Returns the number of bytes written, or -1 if dst is too small. */
int rle_encode(const char* src, char* dst, int srcSize, int dstCapacity);

/** Returns the number of bytes written, or -1 if dst is too small or src is cut short. */
int rle_decode(const void* src, int srcSize, void* dst, int dstCapacity);

#ifdef __cplusplus
}
#endif

#endif
