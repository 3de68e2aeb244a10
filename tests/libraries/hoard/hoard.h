typedef struct hoard hoard;

hoard *hoard_new(void);
int hoard_count(hoard *hoard, const char *text);
void hoard_free(hoard *hoard);
