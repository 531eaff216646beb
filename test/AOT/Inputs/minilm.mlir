// MiniLM's interface, so that clang-tidy has a header for its C clients.
func.func @main(%ids: tensor<?x?xi64> {scull.name = "input_ids"},
                %mask: tensor<?x?xi64> {scull.name = "attention_mask"},
                %types: tensor<?x?xi64> {scull.name = "token_type_ids"}) -> tensor<?x?xi64> {
  return %ids : tensor<?x?xi64>
}
