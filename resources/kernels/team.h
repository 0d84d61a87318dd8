// Shares one operation among threads, for machines with more cores than a batch has sequences. Kernels divide only
// their outputs, never a sum, so their results do not depend on the number of threads.
#pragma once
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

// Denormals are slow on x86. Every thread must treat them alike, or a result would depend on where it was computed.
struct FlushDenormals {
#if defined(__x86_64__)
  unsigned before = _mm_getcsr();
  FlushDenormals() { _mm_setcsr(before | 0x8040); }
  ~FlushDenormals() { _mm_setcsr(before); }
#elif defined(__aarch64__)
  unsigned long before;
  FlushDenormals() {
    asm volatile("mrs %0, fpcr" : "=r"(before));
    asm volatile("msr fpcr, %0" ::"r"(before | 1ul << 24));
  }
  ~FlushDenormals() { asm volatile("msr fpcr, %0" ::"r"(before)); }
#endif
};

// The caller and its helpers. A team lasts as long as the process.
class Team {
  const int size;
  const std::function<void(int)>* task = nullptr;
  std::atomic<long> round{0};
  std::atomic<int> working{0};
  std::atomic<bool> failed{false};
  std::mutex mutex;
  std::condition_variable changed;

  // The next operation usually comes sooner than a sleeping thread would wake.
  template <class Condition>
  void await(Condition holds) {
    auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
    while (std::chrono::steady_clock::now() < deadline) {
      if (holds()) return;
      std::this_thread::yield();
    }
    std::unique_lock<std::mutex> lock(mutex);
    changed.wait(lock, holds);
  }

  void announce() {
    std::lock_guard<std::mutex> lock(mutex);
    changed.notify_all();
  }

  void attempt(int member) {
    try {
      (*task)(member);
    } catch (const std::bad_alloc&) {
      failed = true;
    }
  }

  void help(int member) {
    [[maybe_unused]] FlushDenormals flushing;
    for (long done = 0;; done++) {
      await([&] { return round > done; });
      attempt(member);
      if (--working == 0) announce();
    }
  }

  explicit Team(int size) : size(size) {
    for (int member = 1; member < size; member++) std::thread([this, member] { help(member); }).detach();
  }

 public:
  // Runs `work` for each member of an idle team. Lanes that compute at once get a team each.
  static void run(int size, const std::function<void(int)>& work) {
    static std::mutex guard;
    static auto& idle = *new std::map<int, std::vector<Team*>>;
    std::unique_lock<std::mutex> lock(guard);
    if (idle[size].empty()) idle[size].push_back(new Team(size));
    Team& team = *idle[size].back();
    idle[size].pop_back();
    lock.unlock();

    team.task = &work;
    team.working = team.size - 1;
    team.round++;
    team.announce();
    team.attempt(0);
    team.await([&] { return team.working == 0; });
    bool failed = team.failed.exchange(false);

    lock.lock();
    idle[size].push_back(&team);
    if (failed) throw std::bad_alloc();
  }
};

// Calls `body(first, end)` on stretches that cover [0, count). `cost` is about the cycles that one item takes.
template <class Body>
void parallel(int threads, long count, double cost, Body body) {
  const double WORTH_A_THREAD = 30000;
  long parts = std::min({long(threads), count, long(count * cost / WORTH_A_THREAD)});
  if (parts <= 1) return body(0, count);
  Team::run(threads, [&](int part) {
    if (part < parts) body(count * part / parts, count * (part + 1) / parts);
  });
}
