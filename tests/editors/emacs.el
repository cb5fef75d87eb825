;;; Uses forelink through Eglot, as the manual says, in a copy of examples/heat.  -*- lexical-binding: t -*-

(require 'eglot)
(setq eglot-sync-connect t
      eglot-confirm-server-initiated-edits nil
      make-backup-files nil
      ;; Without a key before it, Eglot would ask through a pop-up menu.
      last-nonmenu-event ?\r)

;; Eglot asks before it edits a file that is not open.
(advice-add 'y-or-n-p :override #'always)

(defun await (what holds)
  (let ((deadline (+ (float-time) 60)))
    (while (not (funcall holds))
      (when (> (float-time) deadline)
        (error "Waited in vain until %s" what))
      ;; In batch mode Emacs is never idle, which is when it would do these.
      (dolist (buffer (buffer-list))
        (with-current-buffer buffer
          (when (eglot-managed-p)
            (eglot--signal-textDocument/didChange))))
      (accept-process-output nil 0.1))))

(defun go-to (file text)
  (find-file file)
  (unless (eglot-current-server)
    (apply #'eglot (eglot--guess-contact)))
  (flymake-start)
  (goto-char (point-min))
  (search-forward text)
  (goto-char (match-beginning 0)))

(defun marked (text)
  (seq-find (lambda (mark) (string-search text (flymake-diagnostic-text mark))) (flymake-diagnostics)))

(go-to "heat.f90" "diffuse(rod, size")
(await "the mismatch is marked" (lambda () (marked "dt")))

;; The server had published this file's findings before it was opened.
(go-to "diffuse.cu" "conductivity(")
(await "the device call is marked" (lambda () (marked "conductivity")))
(let ((completing-read-function
       (lambda (_prompt choices &rest _)
         (seq-find (lambda (title) (string-search "-rdc=true" title)) (all-completions "" choices)))))
  (eglot-code-actions (point) nil nil t))
(await "the fix clears it" (lambda () (not (marked "conductivity"))))

(go-to "heat.f90" "diffuse(rod, size")
(eglot-rename "spread_heat")
(go-to "diffuse.cu" "void spread_heat(")

(go-to "Makefile" "-lstdc++")
(unless (string-search "heat" (format "%S" (eglot-imenu)))
  (error "The outline lacks the program"))
(end-of-line)
(insert " -lcub")
(let ((table (nth 2 (eglot-completion-at-point))))
  (unless (member "-lcublas" (all-completions "" table))
    (error "-lcublas is not among the completions")))

;; Eglot's first configuration change is empty, and must not undo the server's first options.
(eglot-shutdown (eglot-current-server))
(write-region "[configurations.lean]\n[configurations.full]\n" nil "forelink.toml")
(let ((eglot-server-programs '((f90-mode "forelink" :initializationOptions (:configuration "lean")))))
  (go-to "heat.f90" "spread_heat")
  (await "only that configuration is checked" (lambda () (marked "[lean]"))))
(eglot-shutdown (eglot-current-server))
