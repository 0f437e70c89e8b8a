/* Preloaded into every program of a run. One that dies of a signal first has its backtrace written down. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_FRAMES 40
/* The handler, and the kernel's way back from it. */
#define OWN_FRAMES 2

static char spare_stack[1 << 17], program[4096], frames[MOST_FRAMES * 1024];

static void list_frames(void **addresses, int count) {
    size_t used = 0;
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
    for (int i = OWN_FRAMES; i < count && used < sizeof frames; i++) {
        Dl_info found;
        struct link_map *object;
        if (!dladdr1(addresses[i], &found, (void **)&object, RTLD_DL_LINKMAP)) continue;
        /* A return address is just past its call, and may belong to the next line. */
        size_t offset = (size_t)addresses[i] - object->l_addr - (i > OWN_FRAMES);
        used += snprintf(frames + used, sizeof frames - used, "%zx %s\n", offset,
                         *object->l_name ? object->l_name : program);
    }
}

static void on_signal(int number) {
    void *addresses[MOST_FRAMES];
    char pid[16], signal_number[8];
    list_frames(addresses, backtrace(addresses, MOST_FRAMES));
    snprintf(pid, sizeof pid, "%d", getpid());
    snprintf(signal_number, sizeof signal_number, "%d", number);
    prctl(PR_SET_PTRACER, getpid());
    /* fork() would wait for the allocator's lock, which a program that dies in free() still holds. */
    pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        execle("/bin/sh", "sh", TOOLS "/backtrace.sh", pid, signal_number, frames, (char *)0, (char *[]){0});
        _exit(1);
    }
    if (child > 0) waitpid(child, 0, 0);
    raise(number);
}

__attribute__((constructor)) static void watch(void) {
    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    void *address;
    /* The first call loads the unwinder, which is not safe in a handler. */
    backtrace(&address, 1);
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, 0);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) sigaction(fatal[i], &action, 0);
}
