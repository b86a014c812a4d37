// Reads a matrix that outgrows any cache twice: by_rows uses each cache line whole, and by_columns
// fetches one for every cell.
#include <stdlib.h>
#include <string.h>

#include "spin.h"

enum {
    SIDE = 8192
};

typedef volatile long Row[SIDE];

FRAME static void by_rows(Row *matrix)
{
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++) {
            (void)matrix[row][column];
        }
    }
}

FRAME static void by_columns(Row *matrix)
{
    for (int column = 0; column < SIDE; column++) {
        for (int row = 0; row < SIDE; row++) {
            (void)matrix[row][column];
        }
    }
}

int main(void)
{
    void *matrix = malloc(SIDE * sizeof(Row));

    if (matrix == NULL) {
        return 1;
    }
    memset(matrix, 1, SIDE * sizeof(Row)); // untouched pages would all be the one page of zeros
    by_rows(matrix);
    by_columns(matrix);
    free(matrix);
    return 0;
}
