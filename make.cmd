@echo off
rem The Makefile's `demo` and `test` for Windows. Python and MinGW-w64's g++ must be on the path.
setlocal
cd /d "%~dp0"
if not "%~1"=="demo" if not "%~1"=="test" (
  echo usage: .\make demo, or .\make test 1>&2
  exit /b 2
)
if not exist .venv\Scripts\python.exe python -m venv .venv
if errorlevel 1 exit /b 1
set "PATH=%CD%\.venv\Scripts;%PATH%"
set "PIP=.venv\Scripts\python -m pip --disable-pip-version-check --quiet install"
set TESTS=OFF
if "%~1"=="test" set TESTS=ON
%PIP% "pip>=25.1"
if errorlevel 1 exit /b 1
%PIP% --group build
if errorlevel 1 exit /b 1
%PIP% --no-build-isolation -Cbuild-dir=build/release -Ccmake.define.DISCRIMINANT_TESTS=%TESTS% ".[%~1]"
if errorlevel 1 exit /b 1

if "%~1"=="demo" (
  .venv\Scripts\python examples\demo.py
) else (
  .venv\Scripts\ctest --test-dir build\release --no-tests=error --output-on-failure -j 2
  if errorlevel 1 exit /b 1
  .venv\Scripts\python -m pytest -q -n 2
)
exit /b %errorlevel%
