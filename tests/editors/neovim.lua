-- Uses the plugin as the manual says, in a copy of examples/heat. Its one argument is the repository.

vim.opt.runtimepath:append(_G.arg[1])
vim.cmd('runtime! plugin/forelink.lua')
vim.cmd('filetype on')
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
  vim.cmd.edit(file)
  await('the server attaches to ' .. file, function()
    return vim.lsp.get_clients({ name = 'forelink', bufnr = 0 })[1]
  end)
  assert(vim.fn.search(text, 'cw') > 0, file .. ' does not hold ' .. text)
end

local rdc = 'device/rdc-required'

for file, type in pairs({ ['a.cuf'] = 'fortran', ['make.inc'] = 'make', ['job.slurm'] = 'sh' }) do
  assert(vim.filetype.match({ filename = file }) == type, file .. ' is not ' .. type)
end

go_to('diffuse.cu', 'conductivity(')
await('the call and the Makefile are marked', function()
  return diagnostic(rdc, 0) and diagnostic(rdc, vim.fn.bufadd('Makefile'))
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

local makefile_on_disk = vim.fn.readfile('Makefile')
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.isPreferred
  end,
})
await('the fix clears it', function()
  return not diagnostic(rdc)
end)
assert(vim.bo[vim.fn.bufnr('Makefile')].modified, "the fix is not in the Makefile's buffer")
assert(vim.deep_equal(vim.fn.readfile('Makefile'), makefile_on_disk), 'the Makefile was saved')

go_to('heat.f90', [[call \zsdiffuse]])
vim.lsp.buf.definition()
await('the cursor is on the CUDA definition', function()
  return vim.fn.expand('%:t') == 'diffuse.cu' and vim.fn.getline('.'):find('void diffuse(', 1, true)
end)

-- Neovim tells the server nothing of this.
vim.fn.writefile({ 'exclud = []' }, 'forelink.toml')
await('a new file on disk is noticed', function()
  return vim.diagnostic.get(vim.fn.bufadd('forelink.toml'))[1]
end)
