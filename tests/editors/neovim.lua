-- Uses the plugin as the manual says, in a copy of examples/heat. Its one argument is the repository.

vim.opt.runtimepath:append(_G.arg[1])
vim.cmd('runtime! plugin/forelink.lua')
vim.cmd('filetype on')
-- A change that is sent late would outdate the next request, which no person types fast enough for.
vim.lsp.config('forelink', { flags = { debounce_text_changes = 0 } })
vim.lsp.enable('forelink')

---@param what string
---@param holds fun(): any
local function await(what, holds)
  local held = vim.wait(60000, function()
    return holds() and true or false
  end, 20)
  assert(held, 'waited in vain until ' .. what .. '\n' .. vim.inspect(vim.diagnostic.get()))
end

---@param rule string
---@param buffer integer?
local function diagnostic(rule, buffer)
  return vim.iter(vim.diagnostic.get(buffer)):find(function(it)
    return it.code == rule
  end)
end

---@param file string
---@param text string
local function go_to(file, text)
  vim.cmd.drop(file)
  await('the server attaches to ' .. file, function()
    return vim.lsp.get_clients({ name = 'forelink', bufnr = 0 })[1]
  end)
  assert(vim.fn.search(text, 'cw') > 0, file .. ' does not hold ' .. text)
end

---@param what string
---@param ask fun(options: vim.lsp.ListOpts)
---@param name string
local function await_listed(what, ask, name)
  local items = {}
  ask({
    on_list = function(list)
      items = list.items
    end,
  })
  await(what, function()
    return items[1] and items[1].text:find(name, 1, true)
  end)
end

local rdc = 'device/rdc-required'

for file, type in pairs({ ['a.cuf'] = 'fortran', ['make.inc'] = 'make', ['job.slurm'] = 'sh' }) do
  assert(vim.filetype.match({ filename = file }) == type, file .. ' is not ' .. type)
end

-- The Makefile's variables move to a file whose type Neovim does not know.
local included = 'arch/linux.gnu'
local makefile = vim.fn.readfile('Makefile')
vim.fn.mkdir('arch')
vim.fn.writefile(vim.list_slice(makefile, 1, 7), included)
vim.fn.writefile({ 'include ' .. included, unpack(makefile, 8) }, 'Makefile')

go_to('diffuse.cu', 'conductivity(')
await('the call and the build file are marked', function()
  return diagnostic(rdc, 0) and (diagnostic(rdc, vim.fn.bufadd('Makefile')) or diagnostic(rdc, vim.fn.bufadd(included)))
end)
await('the status counts the faults', function()
  return require('forelink').status():find('E[1-9]')
end)

vim.cmd('ForelinkExplain')
await("the rule's page opens", function()
  local window = vim.b.lsp_floating_preview
  return window and vim.fn.getbufoneline(vim.fn.winbufnr(window), 1):find(rdc, 1, true)
end)
vim.cmd('fclose!')

local on_disk = vim.fn.readfile(included)
go_to(included, 'NVCCFLAGS')
vim.fn.append(0, '# Linux')
await('the status tells of the unsaved file', function()
  return require('forelink').status():find('linux.gnu not saved', 1, true)
end)
go_to('diffuse.cu', 'conductivity(')
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.isPreferred
  end,
})
await('the fix clears it', function()
  return not diagnostic(rdc)
end)
go_to(included, '^NVCCFLAGS = -O2 -arch=sm_80 -rdc=true$')
assert(vim.deep_equal(vim.fn.readfile(included), on_disk), 'the included file was saved')

vim.lsp.buf.hover()
await("the hover gives the variable's value", function()
  local window = vim.b.lsp_floating_preview
  return window and vim.fn.getbufoneline(vim.fn.winbufnr(window), 1):find('is `-O2 -arch=sm_80 -rdc=true`', 1, true)
end)
vim.cmd('fclose!')

go_to(included, '-lcudart')
vim.fn.setline('.', vim.fn.getline('.') .. ' -lcub')
local position = { line = vim.fn.line('.') - 1, character = #vim.fn.getline('.') }
local request = { textDocument = vim.lsp.util.make_text_document_params(), position = position }
local _, completion = next(assert(vim.lsp.buf_request_sync(0, 'textDocument/completion', request, 60000)))
assert(completion.result.items[1].label == '-lcublas', vim.inspect(completion))
vim.fn.setline('.', vim.fn.getline('.') .. 'las')

go_to('Makefile', 'heat:')
await_listed('the outline has the program', vim.lsp.buf.document_symbol, 'heat')
await_listed('the workspace has the kernel', function(options)
  vim.lsp.buf.workspace_symbol('step', options)
end, 'step')

go_to('heat.f90', [[call \zsdiffuse]])
vim.lsp.buf.definition()
await('the cursor is on the CUDA definition', function()
  return vim.fn.expand('%:t') == 'diffuse.cu' and vim.fn.getline('.'):find('void diffuse(', 1, true)
end)

vim.cmd('ForelinkRename spread_heat')
await('the CUDA definition has its new name', function()
  return vim.fn.search('void spread_heat(', 'nw') > 0
end)
go_to('heat.f90', 'subroutine spread_heat(')
go_to('heat.f90', 'call spread_heat(')

-- Neovim tells the server nothing of these.
go_to('material.cu', 'conductivity')
vim.fn.delete('material.cu')
await('the buffer of a deleted file no longer counts', function()
  return diagnostic('build/no-rule')
end)

vim.fn.writefile({ 'exclud = []' }, 'forelink.toml')
await('a new file on disk is noticed', function()
  return vim.diagnostic.get(vim.fn.bufadd('forelink.toml'))[1]
end)
