-- Runs forelink beside clangd and fortls, in a copy of examples/heat. Its one argument is the repository.

vim.opt.runtimepath:append(_G.arg[1])
vim.cmd('runtime! plugin/forelink.lua')
vim.cmd('filetype on')
vim.lsp.config('clangd', { cmd = { 'clangd', '--log=error' }, filetypes = { 'c', 'cuda' }, root_markers = { '.git' } })
vim.lsp.config('fortls', { cmd = { 'fortls' }, filetypes = { 'fortran' }, root_markers = { '.git' } })
vim.lsp.enable({ 'forelink', 'clangd', 'fortls' })

---@param file string
---@param text string
local function go_to(file, text)
  vim.cmd.drop(file)
  local are_attached = vim.wait(60000, function()
    return #vim.lsp.get_clients({ bufnr = 0 }) == 2
  end, 20)
  assert(are_attached, 'two servers did not attach to ' .. file)
  assert(vim.fn.search(text, 'cw') > 0, file .. ' does not hold ' .. text)
end

--- Asserts which servers have something to say at the cursor.
---@param method string
---@param expected string
local function answered_by(method, expected)
  local names = {}
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = 0 })) do
    local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
    local result = assert(client:request_sync('textDocument/' .. method, params, 60000, 0)).result
    if result and next(result.items or result) then
      table.insert(names, client.name)
    end
  end
  table.sort(names)
  local found = table.concat(names, ' ')
  assert(found == expected, ('%s on %q is answered by %q'):format(method, vim.fn.getline('.'), found))
end

vim.fn.writefile({
  'static int half(int whole) { return whole / 2; }',
  'int quarter(int n) { return half(half(n)); }',
}, 'part.c')
go_to('part.c', 'ole / 2')
for _, method in ipairs({ 'hover', 'definition', 'prepareRename', 'completion', 'documentSymbol' }) do
  answered_by(method, 'clangd')
end
go_to('part.c', 'half(n)')
answered_by('prepareRename', 'clangd')

go_to('heat.f90', 'ank == 0')
for _, method in ipairs({ 'hover', 'definition', 'completion', 'documentSymbol' }) do
  answered_by(method, 'fortls')
end
go_to('heat.f90', [[call \zsdiffuse]])
answered_by('definition', 'forelink fortls')

vim.cmd('ForelinkRename spread_heat')
assert(vim.wait(60000, function()
  return vim.fn.search('call spread_heat(', 'nw') > 0
end, 20))
go_to('diffuse.cu', 'void spread_heat(')
