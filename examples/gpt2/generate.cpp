// Continues a prompt with a saved model. It links libtorch, and no Python.
#include <fstream>
#include <iostream>

#include "gpt2.h"
#include "tokenizer.h"

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: generate FOLDER PROMPT COUNT\n";
    return 2;
  }
  std::string folder = argv[1];
  std::ifstream sizes(folder + "/config.txt"), vocabulary(folder + "/vocabulary.txt");
  Config config;
  sizes >> config.vocabulary >> config.context >> config.width >> config.heads >> config.depth;
  TORCH_CHECK(sizes && vocabulary, "there is no saved model in ", folder);

  Tokenizer tokenizer(vocabulary);
  GPT2 model(config);
  torch::load(model, folder + "/weights.pt");
  model->eval();
  auto ids = model->generate(tokenizer.encode(argv[2]), std::stoi(argv[3]));
  std::cout << tokenizer.decode(ids) << "\n";
} catch (const c10::Error& error) {
  std::cerr << error.what_without_backtrace() << "\n";
  return 1;
}
