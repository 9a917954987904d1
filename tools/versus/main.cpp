#include <iostream>

#include "tools/versus/versus.hpp"

int main(int argc, char** argv) try {
  using namespace inlay;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "run") return versus::run_kernels(words[1]) == 0 ? 0 : 1;
  if ((words.size() == 4 || words.size() == 5) && words[0] == "link") {
    versus::link_kernels(read_jobs(words[2], Target(words[3])), words[1],
                         words.size() == 5 ? std::stoi(words[4]) : 0);
    return 0;
  }
  std::cerr
      << "usage: inlay-versus link FOLDER CASES ARCH [EXTRA]\n"
         "         links both sides' kernels, and EXTRA more settings of Inlay; needs no GPU\n"
         "       inlay-versus run FOLDER\n"
         "         checks and times them\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << "inlay-versus: " << error.what() << "\n";
  return 1;
}
