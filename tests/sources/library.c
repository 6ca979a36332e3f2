// Calls each function that ptxgen supplies, and notes the results. It is built for the host and for the GPU.

typedef __SIZE_TYPE__ size_t;
int memcmp(const void *, const void *, size_t), strncmp(const char *, const char *, size_t);
int strcmp(const char *, const char *), strcoll(const char *, const char *), strcasecmp(const char *, const char *);
int strncasecmp(const char *, const char *, size_t);
size_t strlen(const char *), strnlen(const char *, size_t), strxfrm(char *, const char *, size_t);
size_t strspn(const char *, const char *), strcspn(const char *, const char *);
void *memchr(const void *, int, size_t), *memrchr(const void *, int, size_t), *memset(void *, int, size_t);
void *memccpy(void *, const void *, int, size_t), *mempcpy(void *, const void *, size_t);
void *memmem(const void *, size_t, const void *, size_t);
char *strchr(const char *, int), *strrchr(const char *, int), *strchrnul(const char *, int);
char *strpbrk(const char *, const char *), *strstr(const char *, const char *);
char *strcpy(char *, const char *), *stpcpy(char *, const char *), *strcat(char *, const char *);
char *strncpy(char *, const char *, size_t), *stpncpy(char *, const char *, size_t);
char *strncat(char *, const char *, size_t);
int isalnum(int), isalpha(int), isascii(int), isblank(int), iscntrl(int), isdigit(int), isgraph(int), islower(int);
int isprint(int), ispunct(int), isspace(int), isupper(int), isxdigit(int), toascii(int), tolower(int), toupper(int);
double nan(const char *);
float _Complex __mulsc3(float, float, float, float), __divsc3(float, float, float, float);
double _Complex __muldc3(double, double, double, double), __divdc3(double, double, double, double);

static const char *const WORDS[] = {"", "a", "abcabc", "ABCabc", "abd", "ca", "bc", "\xff[z", "cab\0c"};
static const double NUMBERS[] = {0, -3, 0.5, __builtin_inf(), __builtin_nan("")};

static int sign(int x) { return (x > 0) - (x < 0); }
static int place(const void *found, const char *start) { return found ? (const char *)found - start : -1; }
static int kind(double x) { return x != x ? 7777 : x > 1e9 ? 8888 : x < -1e9 ? -8888 : (int)(x * 1000); }

static int digest(char *bytes) {
  unsigned sum = 0;
  for (int i = 0; i < 24; i++)
    sum = sum * 31 + (unsigned char)bytes[i];
  memset(bytes, '#', 24);
  return sum;
}

#ifdef __NVPTX__
__attribute__((nvptx_kernel))
#endif
void k(int *out) {
  char to[24];
  memset(to, '#', 24);
  for (int i = 0; i < 81; i++) {
    const char *a = WORDS[i / 9], *b = WORDS[i % 9];
    size_t n = strlen(a), m = strlen(b), limit = i % 5;
    int found[] = {n, strnlen(a, limit), strspn(a, b), strcspn(a, b), sign(strcmp(a, b)), sign(strcoll(a, b)),
                   sign(strncmp(a, b, limit)), sign(strcasecmp(a, b)), sign(strncasecmp(a, b, limit)),
                   sign(memcmp(a, b, 1 + (n < m ? n : m))), place(memchr(a, *b, n), a), place(memrchr(a, *b, n), a),
                   place(strchr(a, *b), a), place(strrchr(a, *b), a), place(strchrnul(a, *b), a),
                   place(strpbrk(a, b), a), place(strstr(a, b), a), place(memmem(a, n, b, m), a), strxfrm(0, a, 0)};
    for (int j = 0; j < 19; j++)
      *out++ = found[j];
#define COPY(call) *out++ = place(call, to), *out++ = digest(to)
    COPY(strcat(strcpy(to, a), b));
    COPY(strncat(stpcpy(to, a), b, limit));
    COPY(strncpy(to, a, limit));
    COPY(stpncpy(to, a, limit));
    COPY(mempcpy(to, a, n));
    COPY(memccpy(to, a, *b, n));
    COPY(to + strxfrm(to, a, 20));
  }
  for (int c = -1; c < 256; c++) {
    int classes[] = {isalnum(c), isalpha(c), isascii(c), isblank(c), iscntrl(c), isdigit(c), isgraph(c),
                     islower(c), isprint(c), ispunct(c), isspace(c), isupper(c), isxdigit(c)};
    int bits = 0;
    for (int j = 0; j < 13; j++)
      bits = 2 * bits + (classes[j] != 0);
    *out++ = bits, *out++ = toascii(c), *out++ = tolower(c), *out++ = toupper(c);
  }
  for (int i = 0; i < 625; i++) {
    double a = NUMBERS[i % 5], b = NUMBERS[i / 5 % 5], c = NUMBERS[i / 25 % 5], d = NUMBERS[i / 125];
    double _Complex all[] = {__mulsc3(a, b, c, d), __muldc3(a, b, c, d), __divsc3(a, b, c, d), __divdc3(a, b, c, d)};
    for (int j = 0; j < 4; j++)
      *out++ = kind(__real__ all[j]), *out++ = kind(__imag__ all[j]);
  }
  *out++ = kind(__real__ __divdc3(3e300, 4e300, 1e300, 2e300) + 1e-6);
  *out++ = kind(__imag__ __divdc3(3e-310, 4e-310, 1e-310, 1e-310) + 1e-6);
  *out++ = kind(nan(""));
}

#ifndef __NVPTX__
int printf(const char *, ...);

int main(void) {
  static int out[9000];
  k(out);
  for (int i = 0; i < 9000; i++)
    printf("%d\n", out[i]);
}
#endif
