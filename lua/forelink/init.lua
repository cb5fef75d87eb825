-- The parts of the Neovim client that go beyond LSP.

local M = {}

---@class forelink.Status
---@field state 'checking'|'ready'|'failed'
---@field errors integer
---@field warnings integer
---@field summary string
---@field toolchain string
---@field configuration string?
---@field isEmpty boolean?
---@field unsaved string[]?
---@field gaps { location: lsp.Location, message: string }[]

---@type table<integer, forelink.Status>
local status_of_client = {}

local build_files = {
  'CMakeLists.txt',
  'GNUmakefile',
  'Makefile',
  'makefile',
  'meson.build',
  'fpm.toml',
  'configure.ac',
  'compile_commands.json',
}

---@return vim.lsp.Client?
local function attached_client()
  return vim.lsp.get_clients({ name = 'forelink', bufnr = 0 })[1]
end

--- The project of a file: the nearest forelink.toml, else the repository, else the outermost build file, since
--- an inner one is usually part of it. A home folder is never a project, even where it is a repository.
---@param path string
---@return string?
function M.root(path)
  ---@param names string[]
  ---@return string[]
  local function folders_with(names)
    local search = { path = vim.fs.dirname(path), upward = true, stop = vim.uv.os_homedir(), limit = math.huge }
    return vim.tbl_map(vim.fs.dirname, vim.fs.find(names, search))
  end
  local builds = folders_with(build_files)
  return folders_with({ 'forelink.toml' })[1] or folders_with({ '.git' })[1] or builds[#builds]
end

---@param client_id integer
---@param status forelink.Status
function M.on_status(client_id, status)
  status_of_client[client_id] = status
  vim.cmd('redrawstatus')
end

--- The verdict, for a status line.
---@return string
function M.status()
  local client = attached_client()
  local status = client and status_of_client[client.id]
  if not status then
    return ''
  elseif status.state ~= 'ready' then
    return 'forelink: ' .. status.state
  elseif status.isEmpty then
    return 'forelink: nothing to check'
  end

  local parts = { ('forelink: E%d W%d ?%d'):format(status.errors, status.warnings, #status.gaps) }
  if (status.configuration or '') ~= '' then
    table.insert(parts, ('[%s]'):format(status.configuration))
  end
  table.insert(parts, ('(%s)'):format(status.toolchain))
  for _, name in ipairs(status.unsaved or {}) do
    table.insert(parts, name .. ' not saved')
  end
  return table.concat(parts, ' ')
end

--- Renames with forelink alone. `grn` would go on to ask clangd or fortls for the same.
---@param new_name string?
function M.rename(new_name)
  vim.lsp.buf.rename(new_name, { name = 'forelink' })
end

--- Puts the gaps in the quickfix list.
function M.gaps()
  local client = attached_client()
  local status = client and status_of_client[client.id]
  if not client or not status then
    return vim.notify('forelink has no result for this buffer')
  end
  local items = {}
  for _, gap in ipairs(status.gaps) do
    local item = vim.lsp.util.locations_to_items({ gap.location }, client.offset_encoding)[1]
    table.insert(items, vim.tbl_extend('force', item, { text = gap.message }))
  end
  vim.fn.setqflist({}, ' ', { title = 'forelink gaps', items = items })
  vim.cmd('cwindow')
  vim.notify(status.summary)
end

--- Shows the page of the rule that reports the cursor's line.
function M.explain()
  local client = attached_client()
  for _, diagnostic in ipairs(vim.diagnostic.get(0, { lnum = vim.fn.line('.') - 1 })) do
    local link = vim.tbl_get(diagnostic, 'user_data', 'lsp', 'codeDescription', 'href')
    if client and link and diagnostic.source == 'forelink' then
      client:request('forelink/page', { uri = link }, function(_, page)
        vim.lsp.util.open_floating_preview(vim.split(page or '', '\n'), 'markdown', { focus_id = 'forelink' })
      end)
      return
    end
  end
  vim.notify('forelink reports nothing on this line')
end

return M
