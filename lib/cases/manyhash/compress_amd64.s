#include "go_asm.h"
#include "textflag.h"

// Z0-Z15 hold the sixteen words of a block and Z16-Z31 those of the state, a lane for each node.

DATA iv<>+0(SB)/4, $0x6A09E667
DATA iv<>+4(SB)/4, $0xBB67AE85
DATA iv<>+8(SB)/4, $0x3C6EF372
DATA iv<>+12(SB)/4, $0xA54FF53A
DATA iv<>+16(SB)/4, $0x510E527F
DATA iv<>+20(SB)/4, $0x9B05688C
DATA iv<>+24(SB)/4, $0x1F83D9AB
DATA iv<>+28(SB)/4, $0x5BE0CD19
DATA iv<>+32(SB)/4, $64 // the length of a block
GLOBL iv<>(SB), RODATA|NOPTR, $36

#define HALF(a, b, c, d, m, r1, r2) \
	VPADDD m, a, a;    \
	VPADDD b, a, a;    \
	VPXORD a, d, d;    \
	VPRORD $r1, d, d;  \
	VPADDD d, c, c;    \
	VPXORD c, b, b;    \
	VPRORD $r2, b, b

#define ROUND(m0, m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11, m12, m13, m14, m15) \
	HALF(Z16, Z20, Z24, Z28, m0, 16, 12); \
	HALF(Z17, Z21, Z25, Z29, m2, 16, 12); \
	HALF(Z18, Z22, Z26, Z30, m4, 16, 12); \
	HALF(Z19, Z23, Z27, Z31, m6, 16, 12); \
	HALF(Z16, Z20, Z24, Z28, m1, 8, 7); \
	HALF(Z17, Z21, Z25, Z29, m3, 8, 7); \
	HALF(Z18, Z22, Z26, Z30, m5, 8, 7); \
	HALF(Z19, Z23, Z27, Z31, m7, 8, 7); \
	HALF(Z16, Z21, Z26, Z31, m8, 16, 12); \
	HALF(Z17, Z22, Z27, Z28, m10, 16, 12); \
	HALF(Z18, Z23, Z24, Z29, m12, 16, 12); \
	HALF(Z19, Z20, Z25, Z30, m14, 16, 12); \
	HALF(Z16, Z21, Z26, Z31, m9, 8, 7); \
	HALF(Z17, Z22, Z27, Z28, m11, 8, 7); \
	HALF(Z18, Z23, Z24, Z29, m13, 8, 7); \
	HALF(Z19, Z20, Z25, Z30, m15, 8, 7)

// LOAD reads a block of four lanes, and transposes the words within each 128-bit quarter.
#define LOAD(lane, a, b, c, d) \
	MOVQ        (lanes_offset+8*lane+0)(DI), R8;   \
	MOVQ        (lanes_offset+8*lane+8)(DI), R9;   \
	MOVQ        (lanes_offset+8*lane+16)(DI), R10; \
	MOVQ        (lanes_offset+8*lane+24)(DI), R11; \
	VMOVDQU32   (SI)(R8*1), a;  \
	VMOVDQU32   (SI)(R9*1), b;  \
	VMOVDQU32   (SI)(R10*1), c; \
	VMOVDQU32   (SI)(R11*1), d; \
	VPUNPCKLDQ  b, a, Z24;      \
	VPUNPCKHDQ  b, a, Z25;      \
	VPUNPCKLDQ  d, c, Z26;      \
	VPUNPCKHDQ  d, c, Z27;      \
	VPUNPCKLQDQ Z26, Z24, a;    \
	VPUNPCKHQDQ Z26, Z24, b;    \
	VPUNPCKLQDQ Z27, Z25, c;    \
	VPUNPCKHQDQ Z27, Z25, d

// QUARTERS transposes the quarters of four registers.
#define QUARTERS(a, b, c, d) \
	VSHUFI32X4 $0x88, b, a, Z24;   \
	VSHUFI32X4 $0xdd, b, a, Z25;   \
	VSHUFI32X4 $0x88, d, c, Z26;   \
	VSHUFI32X4 $0xdd, d, c, Z27;   \
	VSHUFI32X4 $0x88, Z26, Z24, a; \
	VSHUFI32X4 $0x88, Z27, Z25, b; \
	VSHUFI32X4 $0xdd, Z26, Z24, c; \
	VSHUFI32X4 $0xdd, Z27, Z25, d

// KEEP folds one word of the state into the chaining value of the lanes in K1.
#define KEEP(word, low, high) \
	VPXORD    high, low, low; \
	VMOVDQU32 low, K1, (lanes_value+64*word)(DI)

// func compress(l *lanes, data *byte, blocks int)
TEXT ·compress(SB), NOSPLIT, $0-24
	MOVQ l+0(FP), DI
	MOVQ data+8(FP), SI
	MOVQ blocks+16(FP), CX

	VPBROADCASTD iv<>+0(SB), Z16
	VPBROADCASTD iv<>+4(SB), Z17
	VPBROADCASTD iv<>+8(SB), Z18
	VPBROADCASTD iv<>+12(SB), Z19
	VPBROADCASTD iv<>+16(SB), Z20
	VPBROADCASTD iv<>+20(SB), Z21
	VPBROADCASTD iv<>+24(SB), Z22
	VPBROADCASTD iv<>+28(SB), Z23

block:
	LOAD(0, Z0, Z1, Z2, Z3)
	LOAD(4, Z4, Z5, Z6, Z7)
	LOAD(8, Z8, Z9, Z10, Z11)
	LOAD(12, Z12, Z13, Z14, Z15)
	QUARTERS(Z0, Z4, Z8, Z12)
	QUARTERS(Z1, Z5, Z9, Z13)
	QUARTERS(Z2, Z6, Z10, Z14)
	QUARTERS(Z3, Z7, Z11, Z15)

	// l.length counts down. K1 has the lanes with bytes left, and K2 those at their last block.
	VPBROADCASTD iv<>+32(SB), Z24
	VPXORD       Z29, Z29, Z29
	VMOVDQU32    lanes_length(DI), Z30
	VPCMPGTD     Z29, Z30, K1
	VPCMPD       $2, Z24, Z30, K2
	VPSUBD       Z24, Z30, Z25
	VMOVDQU32    Z25, lanes_length(DI)
	VPMINSD      Z24, Z30, Z30
	VMOVDQU32    lanes_start(DI), Z31
	VMOVDQU32    Z29, lanes_start(DI)
	VPORD        lanes_end(DI), Z31, K2, Z31
	VMOVDQU32    lanes_counter(DI), Z28
	VPBROADCASTD iv<>+0(SB), Z24
	VPBROADCASTD iv<>+4(SB), Z25
	VPBROADCASTD iv<>+8(SB), Z26
	VPBROADCASTD iv<>+12(SB), Z27

	ROUND(Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8, Z9, Z10, Z11, Z12, Z13, Z14, Z15)
	ROUND(Z2, Z6, Z3, Z10, Z7, Z0, Z4, Z13, Z1, Z11, Z12, Z5, Z9, Z14, Z15, Z8)
	ROUND(Z3, Z4, Z10, Z12, Z13, Z2, Z7, Z14, Z6, Z5, Z9, Z0, Z11, Z15, Z8, Z1)
	ROUND(Z10, Z7, Z12, Z9, Z14, Z3, Z13, Z15, Z4, Z0, Z11, Z2, Z5, Z8, Z1, Z6)
	ROUND(Z12, Z13, Z9, Z11, Z15, Z10, Z14, Z8, Z7, Z2, Z5, Z3, Z0, Z1, Z6, Z4)
	ROUND(Z9, Z14, Z11, Z5, Z8, Z12, Z15, Z1, Z13, Z3, Z0, Z10, Z2, Z6, Z4, Z7)
	ROUND(Z11, Z15, Z5, Z0, Z1, Z9, Z8, Z6, Z14, Z10, Z2, Z12, Z3, Z4, Z7, Z13)

	KEEP(0, Z16, Z24)
	KEEP(1, Z17, Z25)
	KEEP(2, Z18, Z26)
	KEEP(3, Z19, Z27)
	KEEP(4, Z20, Z28)
	KEEP(5, Z21, Z29)
	KEEP(6, Z22, Z30)
	KEEP(7, Z23, Z31)

	ADDQ $64, SI
	DECQ CX
	JNZ  block
	VZEROUPPER
	RET
