// A C++ program with one culprit for CPU time and another for page faults. Its CPU time is spent in
// functions that are inlined.
#include <cstdlib>
#include <sys/mman.h>

#include "spin.h"

namespace shop
{

inline __attribute__((always_inline)) unsigned long discount(unsigned long price)
{
    for (unsigned long i = 0; i < 200000; i++) {
        price = price * price + i; // burns the CPU
        __asm__ volatile("" : "+r"(price));
    }
    return price;
}

template <typename Price, void (*Audit)(int, char)> struct Cart {
    FRAME Price operator()(double ms) const
    {
        Price total = 1;
        for (double until = cpu_ms() + ms; cpu_ms() < until;) {
            total = discount(total);
        }
        return total;
    }
};

FRAME void restock(size_t size)
{
    void *shelves = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(shelves, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < size; i += 4096) {
        static_cast<volatile char *>(shelves)[i] = 1; // takes the faults
    }
}

} // namespace shop

int main()
{
    shop::restock(32 << 20);
    shop::Cart<unsigned long, nullptr>()(500);
    return EXIT_SUCCESS;
}
