-- Attaches the server to the files that a build reads and whose types do not show it, such as arch/linux.gnu.

local M = {}

---@type table<integer, table<string, true>>
local paths_of_client = {}

---@param buffer integer
local function attach(buffer)
  if not vim.api.nvim_buf_is_loaded(buffer) then
    return
  end
  local path = vim.api.nvim_buf_get_name(buffer)
  for client_id, paths in pairs(paths_of_client) do
    if paths[path] and vim.lsp.get_client_by_id(client_id) then
      vim.lsp.buf_attach_client(buffer, client_id)
    end
  end
end

---@param client_id integer
---@param uris string[]
function M.on_files(client_id, uris)
  paths_of_client[client_id] = {}
  for _, uri in ipairs(uris) do
    paths_of_client[client_id][vim.uri_to_fname(uri)] = true
  end
  vim.tbl_map(attach, vim.api.nvim_list_bufs())
end

vim.api.nvim_create_autocmd({ 'BufReadPost', 'FileType' }, {
  group = vim.api.nvim_create_augroup('forelink.included', {}),
  callback = function(event)
    -- Neovim detaches a server from a buffer whose new type is not among its own, so this must come after that.
    vim.schedule(function()
      attach(event.buf)
    end)
  end,
})

return M
