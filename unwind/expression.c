#include "unwind/expression.h"

#include <dwarf.h>

#include "base/cursor.h"

enum {
    DEPTH_MAX = 16
};

typedef struct {
    Cursor code; // fails on any error
    uint64_t values[DEPTH_MAX];
    size_t depth;
} ExpressionMachine;

static void push(ExpressionMachine *machine, uint64_t value)
{
    if (machine->depth == DEPTH_MAX) {
        cursor_fail(&machine->code);
        return;
    }
    machine->values[machine->depth++] = value;
}

static uint64_t pop(ExpressionMachine *machine)
{
    if (machine->depth == 0) {
        cursor_fail(&machine->code);
        return 0;
    }
    return machine->values[--machine->depth];
}

static uint64_t combine(ExpressionMachine *machine, uint8_t operation)
{
    uint64_t right = pop(machine);
    uint64_t left = pop(machine);

    switch (operation) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    default:
        cursor_fail(&machine->code);
        return 0;
    }
}

static uint64_t operate(ExpressionMachine *machine, uint8_t operation, const Registers *registers,
                        const StackCopy *stack)
{
    Cursor *code = &machine->code;
    uint64_t value = 0;

    switch (operation) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return operation - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_const8s: {
        // They come in pairs of one size: unsigned, then signed.
        unsigned index = operation - DW_OP_const1u;
        size_t size = (size_t)1 << index / 2;
        return index % 2 == 0 ? cursor_unsigned(code, size) : (uint64_t)cursor_signed(code, size);
    }
    case DW_OP_constu:
        return cursor_varint(code);
    case DW_OP_consts:
        return (uint64_t)cursor_signed_varint(code);
    case DW_OP_breg0 ... DW_OP_breg31:
        if (!registers_get(registers, operation - DW_OP_breg0, &value)) {
            cursor_fail(code);
        }
        return value + (uint64_t)cursor_signed_varint(code);
    case DW_OP_deref:
        if (!stack_read(stack, pop(machine), &value)) {
            cursor_fail(code);
        }
        return value;
    case DW_OP_plus_uconst:
        return pop(machine) + cursor_varint(code);
    case DW_OP_dup:
        value = pop(machine);
        push(machine, value);
        return value;
    default:
        return combine(machine, operation);
    }
}

bool expression_evaluate(const RegisterRule *register_rule, const uint64_t *first,
                         const Registers *registers, const StackCopy *stack, uint64_t *value)
{
    ExpressionMachine machine = {.code =
                                     cursor_over(register_rule->code, register_rule->code_size)};

    if (first != NULL) {
        push(&machine, *first);
    }
    while (machine.code.left > 0) {
        uint8_t operation = cursor_u8(&machine.code);
        if (operation == DW_OP_drop) {
            pop(&machine);
        } else {
            push(&machine, operate(&machine, operation, registers, stack));
        }
    }
    *value = pop(&machine);
    return !machine.code.failed;
}
