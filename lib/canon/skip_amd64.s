#include "textflag.h"

// Only SSE2, which every amd64 processor has.

#define SPREAD(bytes, X) \
	MOVQ       bytes, DX; \
	MOVQ       DX, X;     \
	PUNPCKLQDQ X, X

// func skipPlain(s []byte, i int, stop uint64) int
TEXT ·skipPlain(SB), NOSPLIT, $0-48
	MOVQ s_base+0(FP), SI
	MOVQ s_len+8(FP), BX
	MOVQ i+24(FP), AX
	SUBQ $16, BX
	SPREAD(stop+32(FP), X4)
	SPREAD($0x2222222222222222, X5) // quotes
	SPREAD($0x5c5c5c5c5c5c5c5c, X6) // backslashes
	SPREAD($0x1f1f1f1f1f1f1f1f, X7) // the last control character

next:
	CMPQ     AX, BX
	JGT      done
	MOVOU    (SI)(AX*1), X0
	MOVO     X0, X1
	MOVO     X0, X2
	MOVO     X0, X3
	PCMPEQB  X5, X1
	PCMPEQB  X6, X2
	PMINUB   X7, X3
	PCMPEQB  X0, X3
	PAND     X4, X0
	POR      X2, X1
	POR      X3, X0
	POR      X1, X0
	PMOVMSKB X0, DX
	TESTL    DX, DX
	JNZ      found
	ADDQ     $16, AX
	JMP      next

found:
	BSFL DX, DX
	ADDQ DX, AX

done:
	MOVQ AX, ret+40(FP)
	RET
