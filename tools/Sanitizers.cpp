//===- Sanitizers.cpp - The sanitizers' options ---------------------------===//
//
// Each program links this itself: their runtime never looks in a library.
//
//===----------------------------------------------------------------------===//

#if __has_feature(address_sanitizer)
/// LLVM's allocators poison memory in our copy of their headers, which the
/// libraries, built without the sanitizer, never unpoison.
extern "C" const char *__asan_default_options() {
  return "allow_user_poisoning=0:allocator_may_return_null=1";
}
#endif
