// A label program from `cargo ifc prove`. Each variable is one bit, and the
// comments give the words that they make up.
//
//   smack --verifier boogie FILE.c            verifies it
//   cc FILE.c && ./a.out any0=3 any1=1 ...    runs it; other inputs are zero

#if __has_include("smack.h")
// SMACK makes an unbounded integer of each C value, so these ask for Booleans.
#include "smack.h"
#define DECLARE(bit) __SMACK_decl("var " #bit ": bool;")
#define INPUT(bit, word, place) DECLARE(bit), __SMACK_code(#bit " := @ != 0;", __VERIFIER_nondet_int())
#define LET(bit, value) DECLARE(bit), __SMACK_code(#bit " := " #value ";")
#define ASSERT(holds) __SMACK_code("assert " #holds ";")
#else
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#define INPUT(bit, word, place) bool bit = input(argv, #word "=") >> place & 1
#define LET(bit, value) bool bit = value
#define ASSERT(holds) if (!(holds)) return printf("line %d fails\n", __LINE__), 1

unsigned __int128 input(char **arguments, const char *prefix) {
  unsigned __int128 value = 0;
  for (; *arguments; arguments++)
    if (strncmp(*arguments, prefix, strlen(prefix)) == 0)
      for (char *digit = *arguments + strlen(prefix); *digit; digit++)
        value = value * 10 + (*digit - '0');
  return value;
}
#endif

int main(int argc, char **argv) {
