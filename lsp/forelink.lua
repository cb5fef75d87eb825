-- What `vim.lsp.enable('forelink')` starts.

---@type vim.lsp.Config
return {
  cmd = { 'forelink', '--stdio' },
  -- Build files are among them because a fix lands in their buffers, and counts before it is saved.
  filetypes = { 'c', 'cpp', 'cuda', 'fortran', 'make', 'cmake', 'meson', 'automake', 'config', 'sh', 'bash', 'toml' },
  root_dir = function(buffer, on_root)
    local path = vim.api.nvim_buf_get_name(buffer)
    local name = vim.fs.basename(path)
    if vim.bo[buffer].filetype ~= 'toml' or name == 'forelink.toml' or name == 'fpm.toml' then
      on_root(require('forelink').root(path))
    end
  end,
  capabilities = {
    -- Neovim refuses an edit for an older version of a buffer, but does not say that it can.
    workspace = { workspaceEdit = { documentChanges = true } },
    experimental = { forelinkStatus = true, forelinkFiles = true },
  },
  before_init = function(params, config)
    -- The first check then already uses the settings.
    params.initializationOptions = vim.tbl_get(config, 'settings', 'forelink')
  end,
  handlers = {
    ['forelink/status'] = function(_, status, context)
      require('forelink').on_status(context.client_id, status)
    end,
    ['forelink/files'] = function(_, files, context)
      require('forelink.included').on_files(context.client_id, files.uris)
    end,
  },
  commands = {
    ['forelink.showCommand'] = function(command)
      vim.lsp.util.open_floating_preview(vim.split(command.arguments[1], '\n'), 'sh')
    end,
  },
}
