/*
 * The part of helpers.S that does floating point, on integers. The real instructions need the
 * program's vector registers, follow its rounding mode, set its exception flags, and may trap.
 *
 * The operands are rax and rcx, the result is rax, and rdi is kept. But for `order_doubles`, a
 * helper sets the carry flag to leave a denormal, an infinity or a NaN to the tracer.
 */

    .macro if_zero double, label
    lea r11, [\double + \double]
    test r11, r11
    jz \label
    .endm

    /* Leaves the mantissa with its leading one in the top bit, and the biased exponent less one. */
    .macro unpack double, exponent
    lea \exponent, [\double + \double]
    shr \exponent, 53
    dec \exponent
    cmp \exponent, 0x7fe
    jae .Ltoo_rare
    shl \double, 11
    bts \double, 63
    .endm

    /* Cuts the mantissa in rax to its top bits, to the nearest or else to even. */
    .macro round_to bits
    mov rdx, rax
    shl rdx, \bits
    shr rax, 64 - \bits
    movabs rcx, 0x7fffffffffffffff
    bt eax, 0
    adc rdx, rcx
    adc rax, 0
    .endm

    /* Bits that were cut off count for rounding only by not being all zero. */
    .macro keep_sticky mantissa, cut_off
    test \cut_off, \cut_off
    setnz dl
    movzx edx, dl
    or \mantissa, rdx
    .endm

    .macro larger_first
    lea rsi, [rax + rax]
    lea rdx, [rcx + rcx]
    cmp rsi, rdx
    jae 9f
    xchg rax, rcx
9:
    .endm

/*
 * Turns both into signed integers that compare as they do. With a NaN, rax comes out the greater,
 * so that it is neither less nor equal.
 */
.Lorder_doubles:
    movabs r11, 0x7ff0000000000000
    cqo
    btr rax, 63
    cmp rax, r11
    ja 1f
    xor rax, rdx
    sub rax, rdx
    mov rdx, rcx
    sar rdx, 63
    btr rcx, 63
    cmp rcx, r11
    ja 1f
    xor rcx, rdx
    sub rcx, rdx
    ret
1:  mov eax, 1
    xor ecx, ecx
    ret

.Lfloat_to_double:
    mov r10, rax
    shl r10, 32
    and eax, 0x7fffffff
    jz .Lsign
    lea ecx, [rax - 0x00800000]
    cmp ecx, 0x7f000000
    jae .Ltoo_rare
    shl rax, 52 - 23
    movabs rcx, (1023 - 127) << 52
    add rax, rcx
    jmp .Lsign

.Ldouble_to_float:
    mov r10, rax
    if_zero rax, 1f
    unpack rax, rsi
    sub rsi, 1023 - 127
    cmp rsi, 0xfe
    jae .Ltoo_rare
    round_to 24
    shl esi, 23
    add eax, esi
1:  shr r10, 63
    shl r10d, 31
    or eax, r10d
    ret

.Lsigned_to_double:
    mov r10, rax
    mov esi, 1022 + 63
    cqo
    xor rax, rdx
    sub rax, rdx
    jnz .Lpack
    ret

.Ldouble_to_signed:
    cqo
    lea rsi, [rax + rax]
    shr rsi, 53
    mov ecx, 1023 + 63
    sub ecx, esi
    jbe .Ltoo_rare
    cmp ecx, 63
    ja .Lpositive_zero
    shl rax, 11
    bts rax, 63
    shr rax, cl
    xor rax, rdx
    sub rax, rdx
    clc
    ret

.Lsubtract:
    btc rcx, 63
.Ladd:
    larger_first
    if_zero rax, 3f
    mov r10, rax
    mov rdx, rax
    xor rdx, rcx
    unpack rax, rsi
    if_zero rcx, 4f
    unpack rcx, r11
    /* The lowest byte of r10 says whether the signs differ. */
    shr rdx, 63
    mov r10b, dl
    xchg rcx, r11
    neg rcx
    add rcx, rsi
    mov edx, 63
    cmp ecx, edx
    cmova ecx, edx
    /* One more bit is kept free for the carry. */
    shr rax, 1
    shr r11, 1
    inc rsi
    xor edx, edx
    shrd rdx, r11, cl
    shr r11, cl
    keep_sticky r11, rdx
    test r10b, r10b
    jz 2f
    neg r11
2:  add rax, r11
    jnz .Lpack
.Lpositive_zero:
    xor eax, eax
    ret
3:  and rax, rcx
    ret
4:  mov rax, r10
    ret

.Lmultiply:
    larger_first
    mov r10, rax
    xor r10, rcx
    if_zero rax, .Lsigned_zero
    unpack rax, rsi
    if_zero rcx, .Lsigned_zero
    unpack rcx, r11
    lea rsi, [rsi + r11 - 1021]
    mul rcx
    xchg rax, rdx
    keep_sticky rax, rdx
    jmp .Lpack

.Ldivide:
    mov r10, rax
    xor r10, rcx
    unpack rcx, rdx
    if_zero rax, .Lsigned_zero
    unpack rax, rsi
    sub rsi, rdx
    add rsi, 1022
    mov rdx, rax
    shr rdx, 1
    xor eax, eax
    div rcx
    keep_sticky rax, rdx

/*
 * Makes a double of the mantissa in rax, which is not zero, the exponent in rsi and the sign of r10.
 * The leading one lands on the exponent's lowest bit, and adds the one that `unpack` took off.
 */
.Lpack:
    bsr rcx, rax
    xor ecx, 63
    shl rax, cl
    sub rsi, rcx
    cmp rsi, 0x7fe
    jae .Ltoo_rare
    round_to 53
    shl rsi, 52
    add rax, rsi
.Lsign:
    shr r10, 63
    shl r10, 63
    or rax, r10
    ret

.Lsigned_zero:
    xor eax, eax
    jmp .Lsign

.Ltoo_rare:
    stc
    ret
